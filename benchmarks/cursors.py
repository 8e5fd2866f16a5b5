"""Our a- and b-waves against the cursors stored in the two real Espion exports."""

from bayes_erg import measure, read_waveforms
from bayes_erg.io.erg.espion_tables import espion_tables
from bayes_erg.io.tabular.files import read_grids
from benchmarks.common import SHARED

if __name__ == "__main__":
    agreed = total = 0
    for path in sorted((SHARED / "data/devices/espion").iterdir()):
        markers = [
            [r[k] for k in (6, 7, 10, 11, 12)]
            for r in espion_tables(read_grids(path)[0])["marker"].records()
        ]
        ours = measure(read_waveforms(path)).query("channel == 'ERG'")
        for step, channel, wave, uv, ms in (row for row in markers if row[2] in ("a", "b")):
            row = ours.iloc[2 * (int(step) - 1) + int(channel) - 1]
            mine = row[f"{wave}_wave_uv"], row[f"{wave}_wave_ms"]
            same = abs(mine[0] - abs(float(uv))) <= 0.1 and abs(mine[1] - float(ms)) <= 0.5
            agreed, total = agreed + same, total + 1
            if not same:
                print(
                    f"{path.name}, step {step}, {row['eye']} {wave}: {uv} µV at {ms} ms; ", end=""
                )
                print(f"ours {mine[0]:.1f} at {mine[1]:.1f}")
    print(f"{agreed} of {total} cursors agree within 0.1 µV and one sample")
