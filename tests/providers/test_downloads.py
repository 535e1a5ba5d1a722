from hookflash.providers import downloads


def test_download_is_announced_once_for_each_model(monkeypatch, capsys, tmp_path):
    monkeypatch.setattr(downloads, "hf_hub_download", lambda _, filename: tmp_path / filename)
    downloads.fetch_hub_file("example/not-cached", "config.json")
    downloads.fetch_hub_file("example/not-cached", "model.onnx")
    printed = capsys.readouterr()
    assert printed.err.count("Downloading example/not-cached") == 1
    assert printed.out == ""
