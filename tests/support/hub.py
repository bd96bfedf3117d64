"""A stand-in for GitHub: a remote that is a real repository, and a script in place of `gh`."""

URL = "https://github.example/acme/app/pull/7"
GH = f"""#!/bin/bash
echo "$*" >> "$SIDE/gh"
[ -e "$SIDE/logged-out" ] && echo "please run: gh auth login" >&2 && exit 4
[ -e "$SIDE/no-drafts" ] && [[ "$*" = *--draft* ]] && echo "Draft pull requests are not supported" >&2 && exit 1
case "$1 $2" in
  "repo view") echo '{{"owner": {{"login": "Acme"}}}}';;
  "pr list") cat "$SIDE/open" 2>/dev/null || echo '[]';;
  "pr create") cat > "$SIDE/body"; echo {URL};;
  "api repos/acme/app/pulls/7") python3 -c 'import json, sys; print(end=json.load(sys.stdin)["body"])' > "$SIDE/body";;
  "pr edit") echo "GraphQL: Projects (classic) is being deprecated" >&2; exit 1;;
esac
"""


def add_hub(w):
    w.sh('git clone -q --bare . "$SIDE/app.git" && git remote add origin "$SIDE/app.git"')
    (w.side / "bin/gh").write_text(GH)
    (w.side / "bin/gh").chmod(0o755)
