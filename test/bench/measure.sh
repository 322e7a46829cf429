# shellcheck shell=bash
# How the benchmark's parts take one measurement. scripts/bench sets these in the environment:
#   BENCH_RUNS      how many to take the median of
#   BENCH_ENTRY     our entry
#   BENCH_REMOTE    the server's host; empty for this one
#   BENCH_ADDRESS   the address of its adapter
#   BENCH_NEW_UCX   the prefix of a second UCX; may be empty
#   BENCH_VETH_PID  a process in the servers' network namespace, if that is another; test/bench/veth sets it
# shellcheck source=scripts/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../scripts/common.sh"
export LC_ALL=C
runs=${BENCH_RUNS:-5}
entry=${BENCH_ENTRY:-dapl-local}
remote=${BENCH_REMOTE:-}
address=${BENCH_ADDRESS:-127.0.0.1}
new_ucx=${BENCH_NEW_UCX:-}
veth_pid=${BENCH_VETH_PID:-}
interface=${veth_pid:+veth0}
interface=${interface:-lo}
read -ra remote_shell <<<"${BENCH_REMOTE_SHELL:-ssh}"

registry=$(find "$build/test/prefix" -name libdat2.so.2)
[[ $registry ]] || die "nothing is installed in $build/test/prefix"
[[ $remote ]] || unset "${!DAPL_@}" "${!DAT_@}" "${!UCX_@}" "${!FI_@}"
ulimit -Sn "$(ulimit -Hn)"

# Two of the CPUs that we may use, on different cores.
mapfile -t cpus < <(lscpu --parse=CPU,CORE | awk -F, '!/^#/ {print $1, $2}' | while read -r cpu core; do
  if taskset --cpu-list "$cpu" true 2>/dev/null; then echo "$cpu $core"; fi
done | awk '!seen[$2]++ {print $1}')
((${#cpus[@]} >= 2)) || die "both ends poll, so this needs two cores"

# What is measured. The parts set these.
link=shm       # shm, tcp, or fabric: whatever the entry and the peers choose by themselves
mode=poll      # poll, wait, or one-cpu: polling, with both ends on one core
pattern=latency
bytes=8
messages=1000
title=
target=        # of the ratio, as in "<= 1.2"

# exchange READY_TEXT: runs `server_command` and `client_command`, and leaves the client's output in `output`.
exchange() {
  local server_cpu=${cpus[0]} command
  [[ $mode != one-cpu ]] || server_cpu=${cpus[1]}
  command=(timeout 150 taskset --cpu-list "$server_cpu" stdbuf -oL "${server_command[@]}")
  [[ -z $veth_pid ]] || command=(nsenter --target "$veth_pid" --net --mount "${command[@]}")
  [[ -z $remote ]] || command=("${remote_shell[@]}" "$remote" "${command[*]@Q}")
  start_server "$1" "${command[@]}"
  output=$(timeout 120 taskset --cpu-list "${cpus[1]}" "${client_command[@]}" 2>&1) ||
    server_failed "${client_command[*]} failed: $output"
  finish_server
}

# figure MEANING: the number on that line of `output`.
figure() {
  awk -v meaning="$1" 'index($0, meaning) {print $1; found = 1} END {exit !found}' <<<"$output" ||
    die "no '$1' in: $output"
}

run_ours() {
  server_command=(env LD_LIBRARY_PATH="${registry%/*}")
  [[ $link != tcp ]] || server_command+=(DAPL_SOFT_LINK=tcp)
  server_command+=("$build/bin/dapl_bench" --entry "$entry" --port "$(free_port)")
  client_command=("${server_command[@]}" --host "$address" --pattern "$pattern" --size "$bytes" --messages "$messages" "$@")
  [[ $mode != wait ]] || client_command+=(--wait)
  exchange 'Waiting for connection'
}

measure_ucx() {
  server_command=(env)
  [[ $link == fabric ]] || server_command+=(UCX_TLS="${link/shm/sm}" UCX_NET_DEVICES="$interface")
  server_command+=("$1" -p "$(free_port)")
  client_command=("${server_command[@]}" "$address" -t "$2" -s "$bytes" -n "$messages" -w $((messages / 10 + 1)) -f)
  [[ $mode != wait ]] || client_command+=(-E sleep)
  exchange 'Waiting for connection'
  # The final line's fourth figure is the overall time for a message, to three decimals; its last is their rate.
  microseconds=$(awk 'NF >= 8 && $NF ~ /^[0-9]+$/ {time = $NF > 30000 ? 1e6 / $NF : $(NF - 4)}
    END {if (!time) exit 1; print time}' <<<"$output") || die "no figures from ucx_perftest: $output"
}

measure_libfabric() {
  local port options=(-p shm -e rdm)
  port=$(free_port)
  [[ $link != tcp ]] || options=(-p tcp -e msg -d "$interface")
  options+=(-S "$bytes" -I "$messages")
  # fi_pingpong prints nothing when it listens, so the shell around it does.
  # shellcheck disable=SC2016  # The inner shell expands these.
  server_command=(sh -c '(for _ in $(seq 500); do ss -Htln "sport = :$0" | grep -q . && break; sleep 0.01; done; echo Listening) &
    exec "$@"' "$port" fi_pingpong "${options[@]}" -B "$port")
  client_command=(fi_pingpong "${options[@]}" -P "$port" "$address")
  exchange Listening
  microseconds=$(awk '$1 == "bytes" {getline; print $(NF - 1); found = 1} END {exit !found}' <<<"$output") ||
    die "no figures from fi_pingpong: $output"
}

# run_mpi TRANSPORT PROGRAM: Open MPI on dapl, on libfabric's tcp, or on one of its own BTLs.
run_mpi() {
  local command=(env) program=("$build/bin/$2" "$pattern" "$bytes" "$messages") ranks_per_cpu=1
  case $1 in
    dapl)
      [[ $link != tcp ]] || command+=(DAPL_SOFT_LINK=tcp)
      command+=("$build/test/prefix/bin/dapl-run" --all-traffic -D "$entry")
      ;;
    ofi_rxm)
      command+=(FI_PROVIDER=tcp FI_TCP_IFACE=lo OMPI_MCA_pml=cm OMPI_MCA_mtl=ofi OMPI_MCA_btl=self
        'OMPI_MCA_mtl_ofi_provider_include=tcp;ofi_rxm')
      ;;
    vader | tcp) command+=(OMPI_MCA_pml=ob1 "OMPI_MCA_btl=self,$1" OMPI_MCA_btl_tcp_if_include=lo) ;;
  esac
  command+=(mpirun.openmpi --allow-run-as-root --bind-to none)
  [[ $pattern != all-to-all ]] || ranks_per_cpu=8
  [[ $pattern != peers ]] || ranks_per_cpu=18
  ((ranks_per_cpu == 1)) || command+=(--oversubscribe --mca mpi_yield_when_idle 1)
  command+=(-n "$ranks_per_cpu" taskset --cpu-list "${cpus[0]}" "${program[@]}" :)
  command+=(-n "$ranks_per_cpu" taskset --cpu-list "${cpus[1]}" "${program[@]}")
  output=$(timeout 120 "${command[@]}" 2>&1) || die "${command[*]} failed: $output"
}

# measure CANDIDATE: leaves the time for one message in `microseconds`. A candidate is "dapl", with any
# options of dapl_bench after a colon and between commas; "ucx:TEST"; "new-ucx:TEST"; "libfabric";
# "mpi:TRANSPORT"; "bare:LIMIT"; or "fixed:MICROSECONDS", which is a bound to compare with.
measure() {
  local detail=
  [[ $1 != *:* ]] || detail=${1#*:}
  case ${1%%:*} in
    dapl)
      # shellcheck disable=SC2086  # The options are meant to split.
      run_ours ${detail//,/ }
      microseconds=$(figure 'us a message')
      ;;
    ucx) measure_ucx ucx_perftest "$detail" ;;
    new-ucx) measure_ucx "$new_ucx/bin/ucx_perftest" "$detail" ;;
    libfabric) measure_libfabric ;;
    mpi)
      run_mpi "$detail" mpi_bench
      microseconds=$(figure 'us a message')
      ;;
    fixed) microseconds=$detail ;;
    bare)
      output=$("$build/bin/dapl_bare" "$detail" "$bytes" "$messages" "${cpus[0]}" "${cpus[1]}")
      microseconds=$(figure 'us a message')
      ;;
  esac
}

median() {
  xargs -n 1 <<<"$1" | sort -g | awk '{all[NR] = $1} END {print (all[int((NR + 1) / 2)] + all[int(NR / 2) + 1]) / 2}'
}

# measure_interleaved CANDIDATE...: measures them in turn, `runs` times, and leaves each one's median in `medians`.
# shellcheck disable=SC2034  # The parts use `medians`.
measure_interleaved() {
  declare -gA medians=()
  local candidate run
  local -A samples=()
  for ((run = 0; run < runs; run++)); do
    for candidate in "$@"; do
      measure "$candidate"
      samples[$candidate]+=" $microseconds"
    done
  done
  for candidate in "$@"; do medians[$candidate]=$(median "${samples[$candidate]}"); done
}

# A table as the parts write it, without its first line and its padding.
tidy_rows() { sed -E '1d; s/^ +//; s/ *\| */|/g' <<<"$1"; }

# pick_rows ROWS PATTERN: those whose link and title match.
pick_rows() {
  awk -F'|' -v wanted="$2" '($1 " " $2) ~ wanted {print; found = 1} END {exit !found}' <<<"$1" ||
    die "no row matches '$2'"
}

# find_placing: leaves the time for a cache line to reach the other core in `line`, and its class in `placing`. A
# virtual machine's host moves its cores within seconds, and the ratios on shared memory differ threefold with that.
find_placing() {
  line='' placing=any
  [[ -z $remote && $mode != one-cpu ]] || return 0
  line=$(bytes=8 messages=20000 measure bare:line && echo "$microseconds")
  placing=$(awk '{print $1 < 0.12 ? "together" : "apart"}' <<<"$line")
}

# print_pairs OURS OTHER NAME LIMIT: runs two candidates back to back, `runs` times, and prints a line of row.awk's
# input for each pair. A pair during which the placing has changed is left out. OTHER and LIMIT may be empty.
print_pairs() {
  local tries kept=0 candidate before times
  for ((tries = 0; kept < runs && tries < 3 * runs; tries++)); do
    find_placing
    before=$placing times=
    for candidate in "$1" "$2" "$4"; do
      microseconds=
      [[ -z $candidate ]] || measure "$candidate"
      times+="|$microseconds"
    done
    find_placing
    [[ $placing == "$before" ]] || continue
    echo "$placing|$line|$3$times"
    kept=$((kept + 1))
  done
}

print_heading() {
  echo "Medians of $runs pairs of runs with each peer, on CPUs ${cpus[0]} and ${cpus[1]}. Latency is one way."
  echo "The cores count as together if a cache line crosses in under 0.12 us. Each placing that occurred has a line."
  printf '%-37s %-4s %-8s %5s %5s %9s %9s %9s  %-22s %6s  %s\n' '' unit cores line pairs dapl bare against '' ratio target
}

# print_row: from the output of print_pairs.
print_row() { awk -v row="$link|$title|$pattern|$bytes|$target" -f "$(dirname "${BASH_SOURCE[0]}")/row.awk"; }

# The peers that have the present pattern.
peers() {
  local test tests=(tag_bw)
  [[ $pattern != latency ]] || tests=(tag_lat)
  [[ $pattern != stream || $link == shm || $mode != poll ]] || tests+=(ucp_put_bw)
  for test in "${tests[@]}"; do
    echo "ucx:$test"
    [[ -z $new_ucx ]] || echo "new-ucx:$test"
  done
  [[ $pattern != latency || $mode != poll || $link == fabric ]] || echo libfabric
}

ucx_version() { "$1" -v | grep -Eom 1 '[0-9]+\.[0-9]+\.[0-9]+' | head -n 1; }
declare -A names=([dapl]=dapl [bare]=bare [ucx]="UCX $(ucx_version ucx_info)")
names[libfabric]="libfabric $(fi_info --version | awk '$1 == "libfabric:" {print $2}')"
[[ -z $new_ucx ]] || names[new-ucx]="UCX $(ucx_version "$new_ucx/bin/ucx_info")"

# count_instructions: leaves those of each call in `counts`, by its name.
# shellcheck disable=SC2034  # The parts use `counts`.
count_instructions() {
  declare -gA counts=()
  local name count
  output=$(LD_LIBRARY_PATH=${registry%/*} "$build/bin/dapl_instructions" "$entry" "$address" "$(free_port)") ||
    die "dapl_instructions failed"
  while read -r name count; do counts[$name]=$count; done <<<"$output"
}

links() { if [[ $veth_pid ]]; then echo tcp; elif [[ $entry == dapl-local ]]; then echo shm tcp; else echo fabric; fi; }
