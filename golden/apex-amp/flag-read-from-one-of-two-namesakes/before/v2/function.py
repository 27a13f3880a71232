HAS_APEX = False
