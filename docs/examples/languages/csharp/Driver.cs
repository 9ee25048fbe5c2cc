// wickra-backtest as a `cmd:` engine, with System.Text.Json and ../c-library.
//
//     dotnet build --output out
//     pytest --wickra-engine="cmd:dotnet out/Driver.dll"

using System.Runtime.InteropServices;
using System.Text.Json;

// The default depth of 64 is too little for a strategy with nested rules.
var options = new JsonSerializerOptions(JsonSerializerDefaults.Web) { MaxDepth = 256 };
// These are UTF-8, whereas Console.In and Console.Out have the console's encoding.
using var requests = new StreamReader(Console.OpenStandardInput());
using var replies = new StreamWriter(Console.OpenStandardOutput());

while (requests.ReadLine() is { } line)
{
    replies.WriteLine(Answer(JsonSerializer.Deserialize<Request>(line, options)!));
    replies.Flush();
}

static string Answer(Request request)
{
    if (request is not { Candles: { } candles, Data: null })
        return Error(request.Id, "this driver takes candles only");
    int status = Wickra.Run(
        candles.Open, candles.High, candles.Low, candles.Close, candles.Volume, candles.Time,
        (nuint)candles.Time.Length, request.Strategy.GetRawText(), request.Capital, out nint output);
    string text = Marshal.PtrToStringUTF8(output)!;
    Wickra.Free(output);
    string version = Marshal.PtrToStringUTF8(Wickra.Version())!;
    return status == 0
        ? $$"""{"id":"{{request.Id}}","report":{{text}},"version":"{{version}}"}"""
        : Error(request.Id, text);
}

static string Error(string id, string error) => JsonSerializer.Serialize(new { id, error });

record Candles(long[] Time, double[] Open, double[] High, double[] Low, double[] Close, double[] Volume);

record Request(string Id, JsonElement Strategy, double Capital, Candles? Candles, JsonElement? Data);

static class Wickra
{
    [DllImport("wickra_backtest", EntryPoint = "wickra_backtest_run")]
    public static extern int Run(
        double[] open, double[] high, double[] low, double[] close, double[] volume, long[] time,
        nuint bars, [MarshalAs(UnmanagedType.LPUTF8Str)] string spec, double capital, out nint output);

    [DllImport("wickra_backtest", EntryPoint = "wickra_backtest_free_string")]
    public static extern void Free(nint text);

    [DllImport("wickra_backtest", EntryPoint = "wickra_backtest_version")]
    public static extern nint Version();
}
