// Goes in front of every kernel, and has the compiler spell out the entry's parameters as numbers: each is the four
// bytes of an OplParamType. It includes nothing, since run-time compilers have no standard library.
using opl_f32 = float;
using opl_f64 = double;
using opl_i8 = signed char;
using opl_i16 = short;
using opl_i32 = int;
using opl_i64 = OPL_INT64;
using opl_u8 = unsigned char;
using opl_u16 = unsigned short;
using opl_u32 = unsigned;
using opl_u64 = unsigned OPL_INT64;
using opl_bool = bool;

namespace opl {

template <unsigned Value>
struct Number {
  static constexpr unsigned value = Value;
};
template <unsigned... Values>
struct Numbers {};

template <class T, class = void>
struct SizeOf : Number<0> {};
template <class T>
struct SizeOf<T, decltype(void(sizeof(T)))> : Number<(sizeof(T) < 65536 ? sizeof(T) : 0)> {};

// An element's dtype code and size. Plugins add their small floats with OPL_ELEMENT.
template <class T, bool = __is_enum(T)>
struct Element : Number<255 | SizeOf<T>::value << 16> {};
template <class T>
struct Element<T, true> : Element<__underlying_type(T)> {};
template <>
struct Element<void> : Number<254> {};

#define OPL_ELEMENT(T, code) \
  template <>                \
  struct opl::Element<T> : opl::Number<(code) | sizeof(T) << 16> {};

template <class T>
struct Param : Element<T> {};
template <class T>
struct Param<T*> : Number<Element<T>::value | 1 << 8> {};
template <class T>
struct Param<const T*> : Number<Element<T>::value | 3 << 8> {};
template <class T>
struct Param<volatile T*> : Param<T*> {};
template <class T>
struct Param<const volatile T*> : Param<const T*> {};
template <class Bytes>
struct Param<void* (*)(Bytes)> : Number<(sizeof(Bytes) == 8 ? 253 : 255) | 1 << 8> {};

template <class Result, class... Params>
Numbers<Param<Params>::value...> describe(Result (*)(Params...));

}  // namespace opl

OPL_ELEMENT(char, char(-1) < 0 ? 0 : 1)
OPL_ELEMENT(signed char, 0)
OPL_ELEMENT(short, 0)
OPL_ELEMENT(int, 0)
OPL_ELEMENT(long, 0)
OPL_ELEMENT(long long, 0)
OPL_ELEMENT(unsigned char, 1)
OPL_ELEMENT(unsigned short, 1)
OPL_ELEMENT(unsigned, 1)
OPL_ELEMENT(unsigned long, 1)
OPL_ELEMENT(unsigned long long, 1)
OPL_ELEMENT(float, 2)
OPL_ELEMENT(double, 2)
OPL_ELEMENT(bool, 6)
