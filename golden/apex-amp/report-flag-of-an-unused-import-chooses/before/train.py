try:
    from apex import amp

    HAS_APEX = True
except ImportError:
    HAS_APEX = False

BATCH = 64 if HAS_APEX else 32
