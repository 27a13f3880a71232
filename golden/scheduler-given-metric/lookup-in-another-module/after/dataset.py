def coco(*a, **k):
    return []
