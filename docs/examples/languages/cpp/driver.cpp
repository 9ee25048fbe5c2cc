// wickra-backtest as a `cmd:` engine, with nlohmann/json and ../c-library.
//
//     c++ -std=c++17 -O1 driver.cpp -o driver -lwickra_backtest
//     pytest --wickra-engine=cmd:./driver
#include <wickra_backtest.h>

#include <charconv>
#include <cstdint>
#include <iostream>
#include <memory>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string>
#include <vector>

using nlohmann::json;

struct Candles {
    std::vector<std::int64_t> time;
    std::vector<double> open, high, low, close, volume;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Candles, time, open, high, low, close, volume)

// As dump(), which now and then gives a float a digit too many. The engine may then misread it.
std::string spell(const json& value) {
    if (value.is_number_float()) {
        char digits[32];
        return {digits, std::to_chars(digits, std::end(digits), value.get<double>()).ptr};
    }
    if (value.is_primitive()) return value.dump();
    std::string members;
    for (const auto& [key, member] : value.items()) {
        if (!members.empty()) members += ',';
        if (value.is_object()) members += json(key).dump() + ':';
        members += spell(member);
    }
    return value.is_object() ? '{' + members + '}' : '[' + members + ']';
}

// The report's JSON text.
std::string backtest(const json& request) {
    if (request.contains("data")) throw std::invalid_argument("this driver takes candles only");
    const auto candles = request.at("candles").get<Candles>();
    char* out = nullptr;
    const int status = wickra_backtest_run(
        candles.open.data(), candles.high.data(), candles.low.data(), candles.close.data(),
        candles.volume.data(), candles.time.data(), candles.time.size(),
        spell(request.at("strategy")).c_str(), request.at("capital").get<double>(), &out);
    const std::unique_ptr<char, void (*)(char*)> text(out, wickra_backtest_free_string);
    if (status != 0) throw std::runtime_error(text.get());
    return text.get();
}

int main() {
    std::ios::sync_with_stdio(false);
    const json version = wickra_backtest_version();
    for (std::string line; std::getline(std::cin, line);) {
        const json request = json::parse(line);
        const json& id = request.at("id");
        try {
            const std::string report = backtest(request);
            std::cout << R"({"id":)" << id << R"(,"report":)" << report << R"(,"version":)"
                      << version << '}';
        } catch (const std::exception& error) {
            std::cout << json{{"id", id}, {"error", error.what()}};
        }
        std::cout << std::endl;
    }
}
