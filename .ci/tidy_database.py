"""Copy a compilation database with one entry for each tracked file, and print those files."""

import json
import subprocess
import sys
from pathlib import Path

listed = subprocess.run(["git", "ls-files"], capture_output=True, text=True, check=True).stdout
tracked = {Path(name).resolve() for name in listed.splitlines()}
entries = reversed(json.loads(Path(sys.argv[1]).read_text()))
first = {entry["file"]: entry for entry in entries if Path(entry["file"]).resolve() in tracked}
Path(sys.argv[2]).write_text(json.dumps(list(first.values())))
print(*first, sep="\n")
