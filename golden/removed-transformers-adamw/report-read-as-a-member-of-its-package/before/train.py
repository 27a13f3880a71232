import toolkit

optimizer = toolkit.AdamW(model.parameters(), lr=2e-5)
