# Amazon's pretrained Chronos-2. For a local copy of its weights, set params.local_dir.
family: chronos2
max_rows: 2048
holidays: null
