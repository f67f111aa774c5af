import json

import own_models
import pytest
from helpers import picture, save

from lowlight.cli import main
from lowlight.inference.methods import Learned
from lowlight.models import Network


@pytest.mark.slow
def test_a_split_is_laid_out_once_and_scored(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for scene in range(14):
        for shot in range(2):
            reference = picture(scene) - 10 * shot
            save(tmp_path / f"lol/our485/high/{scene}-{shot}.png", reference)
            save(tmp_path / f"lol/our485/low/{scene}-{shot}.png", reference // 2)
    save(tmp_path / "photos/lit.png", picture(50))
    save(tmp_path / "photos/dark.png", picture(51) // 8)
    with pytest.raises(SystemExit, match="val is missing"):
        main(["validate", "score", "split", "retinex_plus"])
    main(["validate", "split", "lol", "photos", "split"])
    scenes = {
        part: {path.stem.partition("-")[0] for path in (tmp_path / "split/lol" / part / "low").iterdir()}
        for part in ("train", "val", "test")
    }
    assert scenes["test"] == scenes["train"] == set(map(str, range(14))) - scenes["val"]
    with pytest.raises(SystemExit, match="lol is not empty"):
        main(["validate", "split", "lol", "photos", "split"])

    monkeypatch.setattr("lowlight.studies.validation.load_method", lambda *_, **__: Learned(Network(own_models.Gain())))
    save(tmp_path / "split/other_cameras/low/a.png", picture(60) // 2)
    save(tmp_path / "split/other_cameras/high/a.png", picture(60))
    save(tmp_path / "split/backlit/shade.png", picture(61) // 4)
    save(tmp_path / "split/backlit/white.png", picture(62) // 8 + 220)
    main(["validate", "score", "split", "doubling"])
    found = json.loads(capsys.readouterr().out)
    assert found["new_scenes"]["psnr"] > 45 > found["darkened"]["psnr"]
    assert found["well_lit"] == {"photos": 1, "under_40_db": 1}
    assert found["backlit"] == {"photos": 2, "lifted": 1}
    sets = [found[name] for name in ("new_scenes", "known_scenes", "darkened", "other_cameras")]
    quality = sum((own["psnr"] + own["psnr_gt_mean"]) / 2 + 20 * own["ssim"] for own in sets) / 4
    assert found["rule"] == pytest.approx(quality - 20 * found["known_scenes"]["lpips_vgg"] - 10 - 3 / 2, abs=0.005)
