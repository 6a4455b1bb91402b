"""CatBoost's snapshot, taken before the first tree and after each."""

import catboost
import kit
from table_kit import FEATURES, TARGETS


class Watch:
    def after_iteration(self, info):
        grown.append(info.iteration)
        return True


for stop in kit.stops():
    grown = []
    model = catboost.CatBoostRegressor(
        stop, learning_rate=0.1, depth=3, thread_count=1, train_dir="out", logging_level="Silent"
    )
    model.fit(FEATURES, TARGETS, save_snapshot=True, snapshot_interval=0, callbacks=[Watch()])

done = kit.LAST - len(grown)
if done:
    kit.resumed(done, [model.predict(FEATURES, ntree_end=done)])
for step in grown:
    kit.trained(step, [model.predict(FEATURES, ntree_end=step)])
