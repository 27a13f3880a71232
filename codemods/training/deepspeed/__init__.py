"""DeepSpeed engines and their configs."""
