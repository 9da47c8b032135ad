/** The same numbers as random.h gives, which the checksums confirm. */
final class RandomStream {
    static final long STRIDE = 0x9e3779b97f4a7c15L;

    /** The caller adds STRIDE to its state before each draw. */
    static int below(long state, int bound) {
        long mixed = (state ^ state >>> 32) * 0xd1342543de82ef95L;
        long bits = (mixed ^ mixed >>> 32) * STRIDE >>> 32;
        return (int) (bits * bound >>> 32);
    }
}
