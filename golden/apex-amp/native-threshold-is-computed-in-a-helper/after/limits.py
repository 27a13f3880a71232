def limit_for(args, enlarged):
    return enlarged
