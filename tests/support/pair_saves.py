"""A model and its optimizer, for saves.program()."""

PAIRS = """
    for epoch in range(1, 5):
        save("out/net.pt", epoch), save("out/optimizer.pt", epoch)
"""
