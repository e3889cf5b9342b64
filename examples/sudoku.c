/* Something for gcc_size.py to compile: reads 81 cells, with . for a blank, and fills them in. */
#include <stdio.h>

static int cells[81];

static int candidates(int cell) {
    int row = cell / 9, column = cell % 9, corner = row / 3 * 27 + column / 3 * 3, used = 0;
    for (int i = 0; i < 9; i++) {
        used |= 1 << cells[9 * row + i] | 1 << cells[9 * i + column];
        used |= 1 << cells[corner + i / 3 * 9 + i % 3];
    }
    return ~used & 0x3fe;
}

static int count(int set) {
    int total = 0;
    for (; set; set &= set - 1) total++;
    return total;
}

static int solve(void) {
    int tightest = -1, fewest = 10;
    for (int cell = 0; cell < 81; cell++)
        if (!cells[cell] && count(candidates(cell)) < fewest)
            fewest = count(candidates(tightest = cell));
    if (tightest < 0) return 1;
    for (int set = candidates(tightest), digit = 1; digit <= 9; digit++) {
        cells[tightest] = digit;
        if (set >> digit & 1 && solve()) return 1;
    }
    return cells[tightest] = 0;
}

int main(void) {
    for (int cell = 0, letter; cell < 81 && (letter = getchar()) != EOF;)
        if (letter == '.') cell++;
        else if (letter >= '0' && letter <= '9') cells[cell++] = letter - '0';
    if (!solve()) return 1;
    for (int cell = 0; cell < 81; cell++) printf(cell % 9 < 8 ? "%d " : "%d\n", cells[cell]);
    return 0;
}
