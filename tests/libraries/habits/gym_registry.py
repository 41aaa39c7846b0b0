import gymnasium as gym


def f(k: int):
    if "Mine-v0" not in gym.registry:
        gym.register(
            "Mine-v0", "gymnasium.envs.classic_control:CartPoleEnv", max_episode_steps=3 + k
        )
    env = gym.make("Mine-v0")
    env.reset(seed=0)
    n = 0
    while True:
        n += 1
        _, _, a, b, _ = env.step(n % 2)
        if a or b:
            return n
