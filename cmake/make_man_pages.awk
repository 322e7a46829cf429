# Writes manual pages from Markdown files and from the comments of C headers. Any POSIX awk will do.
#
#   awk -v folder=OUT -v version=V -f make_man_pages.awk HEADER... page=NAME.SECTION summary=TEXT FILE.md...
#
# In a header, a comment that opens with two stars is the page of the declarations that follow it, up to the next blank
# line. The first declaration names the page. The comment is a summary line, a description in Markdown, and tags:
#
#   @macro PROTOTYPE     how a macro is called, in the order of the definitions
#   @header FILE         what to include, if that is not clear from the header's name
#   @type NAME...        typedefs to show
#   @param A,B TEXT      @retval CODE TEXT      @return TEXT, in place of the usual results
#   @states TEXT         @threads TEXT, in place of the usual rule      @see PAGE(N), ...
#
# The Markdown has headings, paragraphs, fenced code, bullets, tables, `code`, **bold**, *italics* and links. A table
# becomes a tagged list, which fits any terminal. So does a bullet of the form "- `tag`: text".

function fail(message) {
  print "make_man_pages.awk: " FILENAME ":" FNR ": " message > "/dev/stderr"
  failed = 1
  exit 1
}

function replace(text, from, to,    done, at) {
  while ((at = index(text, from)) > 0) {
    done = done substr(text, 1, at - 1) to
    text = substr(text, at + length(from))
  }
  return done text
}

function trim(text) {
  gsub(/^ +| +$/, "", text)
  return text
}

# --- From Markdown to roff ---

function escape(text,    character) {
  text = replace(text, "\\", "\\e")
  for (character in glyph) text = replace(text, character, glyph[character])
  return text
}

# Text that must survive being copied from the terminal.
function literal(text) {
  return replace(replace(replace(escape(text), "-", "\\-"), "'", "\\(aq"), "^", "\\(ha")
}

function text_line(text) { return (text ~ /^[.']/ ? "\\&" : "") text "\n" }

# A link keeps its words, and names the other file if it leads to one.
function without_links(text,    done, link, target) {
  while (match(text, /\[[^][]*\]\([^)]*\)/)) {
    done = done substr(text, 1, RSTART - 1)
    link = substr(text, RSTART + 1, RLENGTH - 2)
    text = substr(text, RSTART + RLENGTH)
    target = substr(link, index(link, "](") + 2)
    link = substr(link, 1, index(link, "](") - 1)
    sub(/#.*/, "", target)
    done = done link (target == "" || target == link ? "" : " (" target ")")
  }
  return done text
}

function inline(text,    done, span) {
  text = without_links(text)
  while (match(text, /`[^`]+`|\*\*[^*]+\*\*|\*[^* ][^*]*\*/)) {
    span = substr(text, RSTART, RLENGTH)
    done = done escape(substr(text, 1, RSTART - 1))
    text = substr(text, RSTART + RLENGTH)
    if (span ~ /^`/) done = done "\\fB" literal(substr(span, 2, length(span) - 2)) "\\fR"
    else if (span ~ /^\*\*/) done = done "\\fB" escape(replace(substr(span, 3, length(span) - 4), "`", "")) "\\fR"
    else done = done "\\fI" escape(substr(span, 2, length(span) - 2)) "\\fR"
  }
  return done escape(text)
}

function paragraph(text) { return ".PP\n" text_line(inline(text)) }
function tagged(tag, text) { return ".TP\n" text_line(tag) text_line(inline(text)) }
function heading(text) { return ".SH \"" escape(toupper(text)) "\"\n" }

function example(code,    lines, count, i, roff) {
  count = split(code, lines, "\n")
  for (i = 1; i < count; i++) roff = roff text_line(literal(lines[i]))
  return ".PP\n.EX\n" roff ".EE\n"
}

function bullet(text,    end) {
  end = index(text, ": ")
  if (text ~ /^`/ && end > 0) return tagged(inline(substr(text, 1, end - 1)), substr(text, end + 2))
  return ".IP \\(bu 2\n" text_line(inline(text))
}

# With more than two columns, each cell gets its column's title.
function table_row(row, title_row,    cells, titles, count, i, roff, cell) {
  split(title_row, titles, "|")
  count = split(row, cells, "|")
  for (i = 3; i < count; i++) {
    if ((cell = trim(cells[i])) == "") continue
    roff = roff (roff == "" ? "" : ".br\n") text_line(inline(count > 4 ? trim(titles[i]) ": " cell : cell))
  }
  return ".TP\n" text_line(inline(trim(cells[2]))) roff
}

function block(text) {
  if (text == "") return ""
  return text ~ /^- / ? bullet(substr(text, 3)) : paragraph(text)
}

function markdown(source,    lines, count, i, line, roff, open, code, title_row) {
  count = split(source, lines, "\n")
  for (i = 1; i <= count; i++) {
    line = lines[i]
    if (line !~ /^(```|#|\||- |$)/) {
      open = open (open == "" ? "" : " ") trim(line)
      continue
    }
    roff = roff block(open)
    open = line ~ /^- / ? line : ""
    if (line ~ /^```/) {
      for (code = ""; ++i <= count && lines[i] !~ /^```/;) code = code lines[i] "\n"
      roff = roff example(code)
    } else if (line ~ /^\|/ && lines[i + 1] ~ /^\|-/) {
      title_row = lines[i++]
    } else if (line ~ /^\|/) {
      roff = roff table_row(line, title_row)
    } else if (line ~ /^## /) {
      roff = roff heading(substr(line, 4))
    } else if (line ~ /^### /) {
      roff = roff ".SS \"" escape(substr(line, 5)) "\"\n"
    }
  }
  return roff block(open)
}

function write(name, section, roff,    path) {
  path = folder "/man" section "/" name "." section
  printf "%s", roff > path
  close(path)
}

function title(name, section, names, summary) {
  return ".TH " literal(toupper(name)) " " section " \"\" \"dapl " version "\" \"dapl Manual\"\n.nr HY 0\n.nh\n.ad l\n" \
         heading("Name") literal(names) " \\- " escape(summary) "\n"
}

# --- The pages of calls ---

# Breaks a declaration between its parameters, so that it fits 80 columns.
function prototype(declaration,    parts, count, i, line, roff) {
  gsub(/ +/, " ", declaration)
  count = split(replace(declaration, "( ", "("), parts, ", ")
  for (i = 1; i <= count; i++) {
    if (i > 1 && length(line parts[i]) > 68) {
      roff = roff line ",\n"
      line = "        "
    } else if (i > 1) {
      line = line ", "
    }
    line = line parts[i]
  }
  return ".PP\n" roff line "\n"
}

function first_word(text) { return substr(text, 1, index(text " ", " ") - 1) }
function after_first_word(text) { return substr(text, index(text " ", " ") + 1) }

# Sets tag[NAME] to the roff of the lists and to the text of the others, and returns the Markdown before the tags.
function read_tags(comment, tag,    parts, count, i, name, text) {
  count = split(comment, parts, "\n@")
  for (i = 2; i <= count; i++) {
    gsub(/[ \n]+/, " ", parts[i])
    name = first_word(parts[i])
    text = trim(after_first_word(parts[i]))
    if (name == "param") text = tagged("\\fI" replace(first_word(text), ",", "\\fR, \\fI") "\\fR", after_first_word(text))
    else if (name == "retval") text = tagged("\\fB" first_word(text) "\\fR", after_first_word(text))
    else if (name == "macro") text = prototype(text)
    else if (name !~ /^(header|type|return|states|threads|see)$/) fail("unknown tag @" name)
    tag[name] = tag[name] text
  }
  return parts[1]
}

function typedefs(list,    names, count, i, roff) {
  count = split(list, names, " ")
  for (i = 1; i <= count; i++) {
    if (!(names[i] in typedef)) fail("no header defines the type " names[i])
    roff = roff example(typedef[names[i]])
  }
  return roff
}

function references(list,    pages, count, i, roff) {
  count = split(list, pages, ", ")
  for (i = 1; i <= count; i++) roff = roff ".BR " replace(literal(pages[i]), "(", " (") (i < count ? ",\n" : "\n")
  return roff
}

function write_call_page(n,    tag, text, summary, names, count, i, roff) {
  text = read_tags(comment[n], tag)
  summary = substr(text, 1, index(text, "\n") - 2)
  count = split(calls[n], names, ", ")
  roff = title(names[1], 3, calls[n], tolower(substr(summary, 1, 1)) substr(summary, 2)) heading("Synopsis") \
         ".nf\n.B #include <" ("header" in tag ? tag["header"] : header[n]) ">\n" tag["macro"] prototypes[n] ".fi\n" \
         paragraph("Link with `-ldat2`.") heading("Description") markdown(substr(text, index(text, "\n") + 1))
  if ("param" in tag) roff = roff heading("Arguments") tag["param"]
  if ("type" in tag) roff = roff heading("Types") typedefs(tag["type"])
  roff = roff heading("Return value") paragraph("return" in tag ? tag["return"] : usual_results)
  if ("retval" in tag) roff = roff paragraph("In particular:") tag["retval"]
  if ("states" in tag) roff = roff heading("Endpoint states") paragraph(tag["states"])
  roff = roff heading("Threads") paragraph("threads" in tag ? tag["threads"] : usual_threads)
  write(names[1], 3, roff heading("See also") references(("see" in tag ? tag["see"] ", " : "") "dat(7)"))
  for (i = 2; i <= count; i++) write(names[i], 3, ".so man3/" names[1] ".3\n")
}

# The name is the last word before the parameters, if it has any.
function add_call(declaration) {
  sub(/\(.*/, "", declaration)
  sub(/.* /, "", declaration)
  calls[pages] = calls[pages] (calls[pages] == "" ? "" : ", ") declaration
}

BEGIN {
  usual_results = "`DAT_SUCCESS` or an error: compare its `DAT_GET_TYPE`, and ask `dapl_last_failure` for the cause. " \
                  "A call that fails has changed nothing. dat(7) has the errors for bad handles, arguments and states."
  usual_threads = "Any thread may call at any time, but none may free an object that another is using."
  glyph["µ"] = "u"; glyph["×"] = "\\(mu"; glyph["−"] = "\\(mi"; glyph["…"] = "..."
}

FILENAME ~ /\.md$/ {
  documents[page] = documents[page] $0 "\n"
  summaries[page] = summary
  next
}

/^typedef (struct|union|enum) / { in_typedef = 1; definition = "" }
in_typedef {
  definition = definition $0 "\n"
  if (match($0, /^(typedef.*)?[}] [A-Z_0-9]+;/)) {
    typedef[substr($NF, 1, length($NF) - 1)] = definition
    in_typedef = 0
  }
  next
}

/^\/\*\* / {
  place = "comment"
  comment[++pages] = substr($0, 5)
  match(FILENAME, /dat2\/(dapl_diagnostics|dat_ib_extensions|dat_registry)\.h$/)
  header[pages] = RSTART > 0 ? substr(FILENAME, RSTART) : "dat2/udat.h"
  next
}
place == "comment" && /^ \*\/$/ { place = "declarations"; next }
place == "comment" { comment[pages] = comment[pages] "\n" substr($0, 4); next }

place == "declarations" && /^$/ { place = "" }
place == "declarations" && /^#define / { add_call($2) }
place == "declarations" && (declaration != "" || sub(/^(DAT_PUBLIC|static __inline__) /, "")) {
  declaration = declaration $0
  if (sub(/\)(;| [{]).*/, ");", declaration)) {
    add_call(declaration)
    prototypes[pages] = prototypes[pages] prototype(declaration)
    declaration = ""
  }
}

END {
  if (failed) exit 1
  for (n = 1; n <= pages; n++) write_call_page(n)
  for (page in documents) {
    name = substr(page, 1, length(page) - 2)
    section = substr(page, length(page))
    write(name, section, title(name, section, name, summaries[page]) heading("Description") markdown(documents[page]))
  }
}
