import optimizers
import transformers

optimizer = optimizers.AdamW(model.parameters(), lr=2e-5)
