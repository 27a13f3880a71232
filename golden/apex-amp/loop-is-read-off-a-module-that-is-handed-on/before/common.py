import engine as E
