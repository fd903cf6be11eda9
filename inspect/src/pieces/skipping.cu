template <class = void> struct __warpsmith_hash {
    static constexpr __attribute__((host)) __attribute__((device))
    unsigned of(unsigned place, const char* name) {
        unsigned long long hash = (place + 1) * 2654435761ull % 4294967291ull;
        for (; *name; ++name) hash = (hash * 16777619ull + (unsigned char)*name) % 4294967291ull;
        return (unsigned)hash;
    }
    static constexpr bool is_wanted(unsigned id) {
        unsigned low = 0, high = __warpsmith_count;
        while (low != high) {
            unsigned middle = (low + high) / 2;
            if (__warpsmith_wanted[middle] == id) return true;
            if (__warpsmith_wanted[middle] < id) low = middle + 1; else high = middle;
        }
        return false;
    }
};
template <unsigned Id> struct __warpsmith_skips {
    static constexpr unsigned id = Id;
    static constexpr bool value = !__warpsmith_hash<>::is_wanted(Id);
};
