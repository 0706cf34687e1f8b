// How Python calls a host function: its arguments and its result are a stream of bytes. host/functions/codec.py is the
// other end. Every source starts with this, so it includes no container and knows each by its members.
#pragma once

#include <exception>
#include <stddef.h>
#include <type_traits>
#include <utility>

namespace gpukernel {

// host/shim/functions.cpp has these.
void take_bytes(void* into, size_t size);
void give_bytes(const void* from, size_t size);
void offer_entry(const char* key, void (*enter)(void*), void* function);
void offer_variable(const char* name, const void* variable);
void start_call();
void stop_call();
void end_call(const char* exception);

template <class...>
struct AlwaysVoid {
    typedef void type;
};

template <class T, class = void>
struct Codec {
    typedef void IsPlain;
    union Storage {
        Storage() {}
        ~Storage() {}
        T value;
    };
    static T take() {
        Storage storage;
        take_bytes(static_cast<void*>(&storage.value), sizeof(T));
        return storage.value;
    }
    static void give(const T& value) { give_bytes(&value, sizeof(T)); }
};

// A vector or a string.
template <class T>
struct Codec<T, typename AlwaysVoid<typename T::allocator_type>::type> {
    static T take() {
        T items;
        for (size_t count = Codec<size_t>::take(); count; --count)
            items.push_back(Codec<typename T::value_type>::take());
        return items;
    }
    static void give(const T& items) {
        Codec<size_t>::give(items.size());
        for (const auto& item : items)
            Codec<typename T::value_type>::give(item);
    }
};

// An optional.
template <class T>
struct Codec<T, typename AlwaysVoid<typename T::value_type, decltype(std::declval<T>().has_value())>::type> {
    static T take() { return Codec<size_t>::take() ? T(Codec<typename T::value_type>::take()) : T(); }
    static void give(const T& item) {
        Codec<size_t>::give(item.has_value());
        if (item.has_value()) Codec<typename T::value_type>::give(*item);
    }
};

// A tuple or a pair, which can only be a result.
template <class T>
struct Codec<T, typename AlwaysVoid<decltype(std::tuple_size<T>::value)>::type> {
    template <size_t I = 0>
    static typename std::enable_if<I != std::tuple_size<T>::value>::type give(const T& items) {
        using std::get;
        Codec<typename std::decay<decltype(get<I>(items))>::type>::give(get<I>(items));
        give<I + 1>(items);
    }
    template <size_t I>
    static typename std::enable_if<I == std::tuple_size<T>::value>::type give(const T&) {}
};

template <class Parameter, class = void>
struct Passed {
    typedef typename std::decay<Parameter>::type Held;
    static Parameter from(Held& held) { return static_cast<Parameter>(held); }
};

// A reference through which the function can write is bound as a pointer is.
template <class T>
struct Passed<T&, typename std::enable_if<!std::is_const<T>::value, typename Codec<T>::IsPlain>::type> {
    typedef T* Held;
    static T& from(T* held) { return *held; }
};

template <class Function, class Result, class... Parameters>
struct Entry {
    // Only braces evaluate arguments from left to right, so the call is a constructor.
    Entry(Function& function, typename Passed<Parameters>::Held... held) {
        start_call();
        call(std::is_void<Result>(), function, held...);
    }

    template <class... Held>
    static void call(std::true_type, Function& function, Held&... held) {
        function(Passed<Parameters>::from(held)...);
        stop_call();
        end_call(nullptr);
    }

    template <class... Held>
    static void call(std::false_type, Function& function, Held&... held) {
        const auto& result = function(Passed<Parameters>::from(held)...);
        stop_call();
        Codec<typename std::decay<Result>::type>::give(result);
        end_call(nullptr); // while the result's tensors are alive
    }

    static void enter(void* function) {
        try {
            Entry{*static_cast<Function*>(function), Codec<typename Passed<Parameters>::Held>::take()...};
        } catch (const std::exception& error) {
            end_call(error.what());
        } catch (const char* text) {
            end_call(text);
        } catch (...) {
            end_call("an exception that is no std::exception");
        }
    }
};

template <class Result, class... Parameters>
int offer(const char* key, Result (*function)(Parameters...)) {
    typedef Result (*Pointer)(Parameters...);
    offer_entry(key, Entry<Pointer, Result, Parameters...>::enter, new Pointer(function));
    return 0;
}

template <class Lambda, class Result, class... Parameters>
void offer_lambda(const char* key, const Lambda& lambda, Result (Lambda::*)(Parameters...) const) {
    offer_entry(key, Entry<Lambda, Result, Parameters...>::enter, new Lambda(lambda));
}

template <class Lambda, class = decltype(&Lambda::operator())>
void offer(const char* key, const Lambda& lambda) {
    offer_lambda(key, lambda, &Lambda::operator());
}

template <class Function>
using PointerTo = Function*;

} // namespace gpukernel
