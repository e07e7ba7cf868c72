# The functions that the cases in `*.cases` use. A case also has `invigil` on its path, `$FILES` for
# tests/data/conformance, and `$DATA` for the folder of other people's logs.

# rules TEXT: writes the file c.rules.
rules() {
    printf '%s\n' "$1" >c.rules
}

# table FILE HEADER COUNT ROW: writes the header and COUNT rows. ROW is a Python f-string in the
# row's number `i`. An empty header or row is left out.
table() {
    python3 -c '
import sys

file, header, count, row = sys.argv[1:]
template = compile("f" + repr(row), "row", "eval")
rows = (eval(template, {"i": i}) for i in range(int(count)))
with open(file, "w") as out:
    out.writelines(line + "\n" for line in [header, *rows] if line)' "$@"
}

# exits CODES COMMAND...: the command's exit code must be one of the digits in CODES.
exits() {
    local expected=$1 found=0
    shift
    "$@" >.out 2>.err || found=$?
    if [[ ! $found =~ ^[$expected]$ ]]; then
        echo "exit $found, not $expected: $*"
        cat .err .out | head -c 2000
        return 1
    fi
}

# says REGEX: the output of the last `exits` must match, in any letter case.
says() {
    if ! grep -qiE -- "$1" .out .err; then
        echo "no /$1/ in:"
        cat .err .out | head -c 2000
        return 1
    fi
}

# holds EXPRESSION: a Python expression must be true of `j`, the output of the last `exits` as JSON.
# `c` is its first check.
holds() {
    python3 -c '
import json
import sys

with open(".out") as output:
    report = json.load(output)
runs = report["runs"] if "runs" in report else []
checks = [check for run in runs for check in run.get("checks", [])]
if not eval(sys.argv[1], {"j": report, "c": checks[0] if checks else None}):
    sys.exit("not so: " + sys.argv[1])' "$1"
}

# fits MEGABYTES COMMAND...: the command must end with a verdict, and its peak memory be under that.
fits() {
    local limit=$1 code peak_kb
    shift
    /usr/bin/time -q -f '%x %M' -o .usage prlimit --as=6000000000 "$@" >.out 2>.err || true
    read -r code peak_kb <.usage
    if [[ ! $code =~ ^[0-4]$ ]] || ((peak_kb / 1024 >= limit)); then
        echo "$((peak_kb / 1024)) MB, not under $limit (exit $code): $*"
        return 1
    fi
}

# cpu COMMAND...: prints the command's CPU time, in hundredths of a second.
cpu() {
    /usr/bin/time -q -f '%U %S' -o .usage "$@" >.out 2>.err || true
    awk '{ print int(($1 + $2) * 100) }' .usage
}
