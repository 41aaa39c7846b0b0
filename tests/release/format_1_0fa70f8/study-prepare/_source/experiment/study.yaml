steps:
  prepare: {job: "study.py:prepare"}
  train: {job: "study.py:train", job.data: prepare, job.rate: [0.5, 1.0]}
  check: {job: "study.py:check", each: train, job.model: train/slope.txt}
