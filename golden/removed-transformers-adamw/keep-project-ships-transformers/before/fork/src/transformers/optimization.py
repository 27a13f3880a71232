from lion import Lion as AdamW
