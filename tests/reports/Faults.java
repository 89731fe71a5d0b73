/** The JVM finds both of these by SIGSEGV. */
public class Faults {
    static int length(int[] numbers) {
        return numbers.length;
    }

    static int recurse(int depth) {
        return recurse(depth + 1) + 1;
    }

    public static void main(String[] arguments) {
        int nulls = 0, overflows = 0;
        for (int i = 1; i <= 100000; i++) {
            try {
                length(i % 1000 == 0 ? null : new int[1]);
            } catch (NullPointerException expected) {
                nulls++;
            }
        }
        try {
            recurse(0);
        } catch (StackOverflowError expected) {
            overflows++;
        }
        System.out.println(nulls + " null, " + overflows + " overflow");
    }
}
