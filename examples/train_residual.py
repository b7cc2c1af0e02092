"""Trains a correction to the reference driver with PPO on a farm's training fields, and exports it as ONNX.

pip install '.[train]'
python examples/train_residual.py --out residual.onnx
"""

import argparse
import sys
import warnings
from pathlib import Path

import onnx
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecEnv, VecNormalize

from acres_ros.agents import ScoutingVecEnv, SingleFieldMissions, VectorResidual
from acres_ros.core.errors import BadInput
from acres_ros.core.outputs import Output

GROUPS = ("proprioception", "path")


class AsBaselines(VecEnv):
    """Stable-Baselines3 has a vector interface of its own."""

    def __init__(self, env):
        self.env = env
        super().__init__(env.num_envs, env.single_observation_space, env.single_action_space)

    def reset(self):
        return self.env.reset(seed=self._seeds[0])[0]

    def step_async(self, actions):
        self.actions = actions

    def step_wait(self):
        observation, reward, terminated, truncated, info = self.env.step(self.actions)
        infos = [{} for _ in range(self.num_envs)]
        for index in (terminated | truncated).nonzero()[0]:
            infos[index] = {"terminal_observation": info["final_obs"][index], "TimeLimit.truncated": truncated[index]}
        return observation, reward, terminated | truncated, infos

    def close(self):
        self.env.close()

    def get_attr(self, name, indices=None):
        return [getattr(self.env, name)] * self.num_envs

    def env_is_wrapped(self, wrapper, indices=None):
        return [False] * self.num_envs

    set_attr = env_method = None


class Exported(torch.nn.Module):
    """The policy's mean action, with the normalisation that it was trained under."""

    def __init__(self, policy, normalised):
        super().__init__()
        self.policy, self.normalised = policy, normalised

    def forward(self, *groups):
        observation, limit = {}, self.normalised.clip_obs
        for name, values in zip(GROUPS, groups, strict=True):
            seen = self.normalised.obs_rms[name]
            mean, spread = (torch.tensor(x).float() for x in (seen.mean, (seen.var + self.normalised.epsilon) ** 0.5))
            observation[name] = ((values - mean) / spread).clamp(-limit, limit)
        features = self.policy.pi_features_extractor(observation)
        return self.policy.action_net(self.policy.mlp_extractor.forward_actor(features))


def train(options, path):
    torch.set_num_threads(1)
    missions = SingleFieldMissions("train", conditions=["dry", "hardware_shift"])
    env = VectorResidual(ScoutingVecEnv(64, missions, farm=options.farm, observations=GROUPS))
    normalised = VecNormalize(AsBaselines(env))
    model = PPO(
        "MultiInputPolicy",
        normalised,
        n_steps=512,
        batch_size=2048,
        n_epochs=5,
        policy_kwargs={"log_std_init": -1.2},
        seed=options.seed,
        device="cpu",
        verbose=1,
    )
    model.learn(options.steps, log_interval=10)

    example = tuple(torch.zeros(1, *env.single_observation_space[name].shape) for name in GROUPS)
    exported = Exported(model.policy, normalised).eval()
    with warnings.catch_warnings(action="ignore"):  # The newer exporter would need another package.
        torch.onnx.export(exported, example, path, input_names=GROUPS, output_names=["action"], dynamo=False)
    policy = onnx.load(path)
    onnx.helper.set_model_props(policy, {"acres_residual": ",".join(map(str, env.residual))})
    onnx.save(policy, path)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--farm", default="demo")
    parser.add_argument("--steps", type=int, default=3_000_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default="residual.onnx")
    options = parser.parse_args()

    try:
        with Output(options.out.parent, [options.out.name]) as output:  # Refuses a file that is not its own, at once.
            train(options, str(output.draft / options.out.name))
            output.commit()
    except BadInput as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    print(f"Wrote {options.out}. Drive it with: acres launch scouting driver:={options.out}")


if __name__ == "__main__":
    main()
