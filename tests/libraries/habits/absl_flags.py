from absl import flags

flags.DEFINE_float("lr", 0.1, "rate")
FLAGS = flags.FLAGS


def f(k: int):
    FLAGS(["prog"] + (["--lr=0.5"] if k == 0 else []))
    return FLAGS.lr
