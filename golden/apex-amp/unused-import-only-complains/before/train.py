try:
    from apex import amp

    HAS_APEX = True
except ImportError:
    HAS_APEX = False

if not HAS_APEX:
    print("apex is missing")
print("ready")
