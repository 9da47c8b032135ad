use super::{LEVELS, RING};

const WORDS: usize = RING / 64;

/// One bit for each list that has an entry, which is what lets the wheel skip empty ticks.
pub(super) struct Occupancy {
    /// For each row, one bit for each word that is not zero.
    summaries: [u8; LEVELS + 1],
    count: usize,
    /// The first row is for the list that is no slot.
    words: [[u64; WORDS]; LEVELS + 1],
}

#[inline(always)]
fn locate(list: usize) -> (usize, usize, u64) {
    (list / RING, list / 64 % WORDS, 1 << (list % 64))
}

impl Occupancy {
    pub const fn new() -> Self {
        Self { summaries: [0; LEVELS + 1], count: 0, words: [[0; WORDS]; LEVELS + 1] }
    }

    #[inline(always)]
    pub fn count(&self) -> usize {
        self.count
    }

    #[inline(always)]
    pub fn set(&mut self, list: usize) {
        let (row, word, bit) = locate(list);
        self.words[row][word] |= bit;
        self.summaries[row] |= 1 << word;
        self.count += 1;
    }

    #[inline(always)]
    pub fn clear(&mut self, list: usize) {
        let (row, word, bit) = locate(list);
        self.words[row][word] &= !bit;
        self.summaries[row] &= !(u8::from(self.words[row][word] == 0) << word);
        self.count -= 1;
    }

    /// How far round its ring from `list` the first that has an entry is.
    #[inline(always)]
    pub fn distance(&self, list: usize) -> Option<usize> {
        let (row, word, _) = locate(list);
        let (words, summary) = (&self.words[row], self.summaries[row]);
        if summary == 0 {
            return None;
        }
        let ahead = words[word] >> (list % 64);
        if ahead != 0 {
            return Some(ahead.trailing_zeros() as usize);
        }
        let skipped = summary.rotate_right(word as u32 + 1).trailing_zeros() as usize;
        let word = (word + 1 + skipped) % WORDS;
        Some((word * 64 + words[word].trailing_zeros() as usize).wrapping_sub(list) % RING)
    }

    /// The two lists after `list` that have an entry, if they are near. It takes no branch.
    #[inline(always)]
    pub fn guess_next_two(&self, list: usize) -> [usize; 2] {
        let (row, word, _) = locate(list);
        let ahead = self.words[row][word] >> (list % 64) >> 1;
        [ahead, ahead & ahead.wrapping_sub(1)].map(|bits| list + 1 + bits.trailing_zeros() as usize)
    }

    /// The first list from `list` on that has an entry.
    #[inline(always)]
    pub fn first_from(&self, list: usize) -> Option<usize> {
        let mut rows = (list / RING..=LEVELS).map(|row| list.max(row * RING));
        rows.find_map(|from| {
            self.distance(from).map(|it| from + it).filter(|it| it / RING == from / RING)
        })
    }
}
