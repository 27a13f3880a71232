from transformers import AdamW

optimizer = AdamW(model.parameters(), lr=2e-5)
