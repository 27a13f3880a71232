class TrainingArguments:
    pass
