import os

collect_ignore_glob = [] if os.name == "nt" else ["*.py"]
