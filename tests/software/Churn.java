import java.nio.ByteBuffer;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.zip.CRC32;
import java.util.zip.Deflater;

/** Native allocation from several threads, while the collector and the compilers run. */
public class Churn {
    static long work(int seed) {
        Random random = new Random(seed);
        CRC32 digest = new CRC32();
        for (int round = 0; round < 400; round++) {
            StringBuilder text = new StringBuilder();
            for (int i = random.nextInt(2000); i >= 0; i--) text.append(random.nextInt(100));
            Deflater deflater = new Deflater();
            deflater.setInput(text.toString().getBytes());
            deflater.finish();
            ByteBuffer packed = ByteBuffer.allocateDirect(text.length() + 64);
            deflater.deflate(packed);
            deflater.end();
            digest.update(packed.flip());
            if (round % 200 == 0) System.gc();
        }
        return digest.getValue();
    }

    public static void main(String[] arguments) throws Exception {
        long[] digests = new long[4];
        Thread[] threads = IntStream.range(0, digests.length)
            .mapToObj(seed -> new Thread(() -> digests[seed] = work(seed)))
            .toArray(Thread[]::new);
        for (Thread thread : threads) thread.start();
        int childStatus = new ProcessBuilder("sh", "-c", "exit 7").start().waitFor();
        for (Thread thread : threads) thread.join();
        System.out.println(java.util.Arrays.toString(digests) + " " + childStatus);
    }
}
