# Prints one row of the benchmark: a line for each placing of the cores, against the peer that is hardest to beat there.
#
#   awk -v row='LINK|TITLE|PATTERN|BYTES|TARGET' -f row.awk
#
# Each line of input is a pair of runs: PLACING|LINE|PEER|OURS|THEIRS|LIMIT, with microseconds for a message.

function median(list,    values, count, i, j, value) {
  count = split(list, values, " ")
  for (i = 2; i <= count; i++) {
    value = values[i] + 0
    for (j = i; j > 1 && values[j - 1] + 0 > value; j--) values[j] = values[j - 1]
    values[j] = value
  }
  return count == 0 ? "" : (values[int((count + 1) / 2)] + values[int(count / 2) + 1]) / 2
}

function figure(time) { return pattern == "stream" ? bytes / time / 1000 : pattern == "rate" ? 1 / time : time }
function shown(time) { return time == "" ? "" : sprintf("%.3f", figure(time)) }

function print_line(placing, key,    ratio, verdict) {
  ratio = median(ratios[key])
  if (ratio != "" && unit != "us") ratio = 1 / ratio
  if (field[5] != "") verdict = (target[1] == "<=" ? ratio <= target[2] : ratio >= target[2]) ? "holds" : "MISSED"
  printf "%-6s %-30s %-4s %-8s %5s %5d %9s %9s %9s  %-22s %6s  %-7s %s\n", field[1], field[2], unit, placing,
    placing == "any" ? "" : sprintf("%.2f", median(lines[key])), pairs[key], shown(median(ours[key])),
    shown(median(limits[key])), shown(median(theirs[key])), peer[key], ratio == "" ? "" : sprintf("%.2f", ratio),
    field[5], verdict
}

BEGIN {
  FS = "|"
  split(row, field, "|")
  split(field[5], target, " ")
  pattern = field[3]
  bytes = field[4]
  unit = pattern == "stream" ? "GB/s" : pattern == "rate" ? "M/s" : "us"
}

NF > 0 {
  key = $1 FS $3
  pairs[key]++
  placing_of[key] = $1
  peer[key] = $3
  lines[key] = lines[key] " " $2
  ours[key] = ours[key] " " $4
  theirs[key] = theirs[key] " " $5
  limits[key] = limits[key] " " $6
  if ($5 != "") ratios[key] = ratios[key] " " $4 / $5
}

END {
  for (key in pairs) {
    placing = placing_of[key]
    if (!(placing in hardest) || median(ratios[key]) > median(ratios[hardest[placing]])) hardest[placing] = key
  }
  count = split("together apart any", placings, " ")
  for (i = 1; i <= count; i++) {
    if (placings[i] in hardest) print_line(placings[i], hardest[placings[i]])
  }
  if (placing == "") printf "%-6s %-30s the cores moved during every pair\n", field[1], field[2]
}
