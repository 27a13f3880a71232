from transformers import AdamW

groups = [{"params": model.parameters(), "correct_bias": False}]
optimizer = AdamW(groups, lr=2e-5)
