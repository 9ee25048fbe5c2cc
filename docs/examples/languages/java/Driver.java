// wickra-backtest as a `cmd:` engine, with Jackson and ../c-library. It needs JDK 22 or newer.
//
//     mvn dependency:copy-dependencies
//     pytest --wickra-engine="cmd:java --enable-native-access=ALL-UNNAMED -cp target/dependency/* Driver.java"

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.util.RawValue;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandle;
import java.util.Map;

public class Driver {
    record Candles(long[] time, double[] open, double[] high, double[] low, double[] close, double[] volume) {}

    record Request(String id, JsonNode strategy, double capital, Candles candles, Map<String, JsonNode> data) {}

    static final SymbolLookup LIBRARY =
            SymbolLookup.libraryLookup(System.mapLibraryName("wickra_backtest"), Arena.global());
    static final MethodHandle RUN = function("wickra_backtest_run", FunctionDescriptor.of(JAVA_INT,
            ADDRESS, ADDRESS, ADDRESS, ADDRESS, ADDRESS, ADDRESS, JAVA_LONG, ADDRESS, JAVA_DOUBLE, ADDRESS));
    static final MethodHandle FREE = function("wickra_backtest_free_string", FunctionDescriptor.ofVoid(ADDRESS));
    static final MethodHandle VERSION = function("wickra_backtest_version", FunctionDescriptor.of(ADDRESS));

    static MethodHandle function(String name, FunctionDescriptor signature) {
        return Linker.nativeLinker().downcallHandle(LIBRARY.find(name).orElseThrow(), signature);
    }

    static String string(MemorySegment pointer) {
        return pointer.reinterpret(Long.MAX_VALUE).getString(0);
    }

    static Map<String, Object> answer(Request request) throws Throwable {
        if (request.data() != null) {
            return Map.of("id", request.id(), "error", "this driver takes candles only");
        }
        try (var arena = Arena.ofConfined()) {
            var candles = request.candles();
            var out = arena.allocate(ADDRESS);
            int status = (int) RUN.invokeExact(
                    arena.allocateFrom(JAVA_DOUBLE, candles.open()),
                    arena.allocateFrom(JAVA_DOUBLE, candles.high()),
                    arena.allocateFrom(JAVA_DOUBLE, candles.low()),
                    arena.allocateFrom(JAVA_DOUBLE, candles.close()),
                    arena.allocateFrom(JAVA_DOUBLE, candles.volume()),
                    arena.allocateFrom(JAVA_LONG, candles.time()),
                    (long) candles.time().length,
                    arena.allocateFrom(request.strategy().toString()),
                    request.capital(),
                    out);
            var text = string(out.get(ADDRESS, 0));
            FREE.invokeExact(out.get(ADDRESS, 0));
            if (status != 0) {
                return Map.of("id", request.id(), "error", text);
            }
            var version = string((MemorySegment) VERSION.invokeExact());
            return Map.of("id", request.id(), "report", new RawValue(text), "version", version);
        }
    }

    public static void main(String[] args) throws Throwable {
        var json = new ObjectMapper();
        var requests = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        var replies = new PrintStream(System.out, true, UTF_8); // System.out has the locale's encoding.
        for (String line; (line = requests.readLine()) != null; ) {
            replies.println(json.writeValueAsString(answer(json.readValue(line, Request.class))));
        }
    }
}
