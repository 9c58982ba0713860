"""Made-up files of the kinds that instruments and spreadsheets write."""

import io

import numpy as np
import openpyxl

GRAVITY = -9.81


def ball_file(seed=0):
    """A throw tracked in video: a title, a row of units, semicolons and decimal commas."""
    t = np.arange(25) / 30
    noise = np.random.default_rng(seed).normal(0, 0.002, (2, len(t)))
    x, y = 0.2 + 1.7 * t + noise[0], 0.5 + 4.1 * t + GRAVITY * t**2 / 2 + noise[1]
    rows = [f"{a:.4f};{b:.3E};{c:.3E}".replace(".", ",") for a, b, c in zip(t, x, y, strict=True)]
    return "\r\n".join(["Lancer filmé", "t;x;y", "(s);(m);(m)", *rows, ""]).encode("cp1252")


def rocket_file(seed=0):
    """An altimeter's log that ends in two wild rows, and the true apogee."""
    t = np.arange(560) / 20
    burn = np.minimum(t, 4)
    height = 30 * burn**2 + 240 * (t - burn) + GRAVITY * (t - burn) ** 2 / 2
    measured = height + np.random.default_rng(seed).normal(0, 3, len(t))
    measured[-2:] = 9000, -1500
    events = [" -"] * (len(t) - 2) + [" Chute", " -"]
    rows = [f"{a:.2f},{b:.7G},{event}," for a, b, event in zip(t, measured, events, strict=True)]
    return "\r\n".join(["time,altitude,events,volts", *rows]).encode(), height.max()


def log_file(rows):
    """A long, plain log of one coordinate, with three columns that are not used."""
    t = np.arange(rows) / 100
    y = 50 * np.sin(t / 20) + np.random.default_rng(0).normal(0, 1, rows)
    lines = (f"{a:.2f},{b:.4f},21.5,3.81,ok\n" for a, b in zip(t.tolist(), y.tolist(), strict=True))
    return ("t,y,temperature,volts,status\n" + "".join(lines)).encode()


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()
