import sys

sys.path.insert(0, vendored)
from transformers import AdamW

optimizer = AdamW(model.parameters(), lr=2e-5)
