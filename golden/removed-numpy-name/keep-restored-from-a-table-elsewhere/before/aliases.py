OLD_TYPES = {"float": float, "int": int}
