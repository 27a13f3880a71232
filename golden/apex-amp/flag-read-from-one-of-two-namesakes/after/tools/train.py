import sys

sys.path.insert(0, "v1")
from function import HAS_APEX

print("mixed precision:", HAS_APEX)
