def limit_for(args, enlarged):
    return 5.0 if args.apex else enlarged
