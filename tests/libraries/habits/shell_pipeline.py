import os
import subprocess


def f(k: int):
    text = subprocess.check_output(f"yes | head -{k + 3} | sort | uniq -c", shell=True, text=True)
    stopped = subprocess.Popen(["sh", "-c", "kill -STOP $$; exit 3"])
    how = os.waitpid(stopped.pid, os.WUNTRACED)[1]
    stopped.send_signal(18)
    return text.split(), os.WIFSTOPPED(how), stopped.wait(), os.system("kill -TERM $$")
