"""Stable-Baselines3's CheckpointCallback, with the replay buffer and VecNormalize's state."""

import kit
from stable_baselines3 import DQN
from stable_baselines3.common.callbacks import CheckpointCallback, ConvertCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

PERIOD = 100


def arrays():
    tensors = [*model.policy.parameters()]
    tensors += [moments["exp_avg"] for moments in model.policy.optimizer.state.values()]
    statistics = [model.replay_buffer.observations, model.get_vec_normalize_env().obs_rms.mean]
    return [tensor.detach().numpy() for tensor in tensors] + statistics


def report_and_stop(*_):
    """A checkpoint holds no environment, so an unbroken run also starts a new episode there."""
    if model.num_timesteps % PERIOD:
        return True
    kit.trained(model.num_timesteps // PERIOD, arrays())
    return False


games = make_vec_env("CartPole-v1")
# A zip is whole by itself, and stays. This names the newest checkpoint that has its last file too.
if saved := kit.highest("out/rl_model_vecnormalize_*_steps.pkl"):
    games = VecNormalize.load(f"out/rl_model_vecnormalize_{saved}_steps.pkl", games)
    model = DQN.load(f"out/rl_model_{saved}_steps.zip", games)
    model.load_replay_buffer(f"out/rl_model_replay_buffer_{saved}_steps.pkl")
    kit.resumed(model.num_timesteps // PERIOD, arrays())
else:
    games = VecNormalize(games)
    model = DQN("MlpPolicy", games, buffer_size=500, learning_starts=10, train_freq=25, seed=0)

saver = CheckpointCallback(PERIOD, "out", save_replay_buffer=True, save_vecnormalize=True)
for step in kit.steps_after(saved // PERIOD):
    model.set_env(games, force_reset=True)
    model.set_random_seed(step)
    model.learn(PERIOD, [ConvertCallback(report_and_stop), saver], reset_num_timesteps=False)
