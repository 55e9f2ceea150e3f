// Goes in front of host code, after signature.h: calls the entry with parameters that are given by address.
namespace opl {

template <unsigned Count, unsigned... Positions>
struct UpTo : UpTo<Count - 1, Count - 1, Positions...> {};
template <unsigned... Positions>
struct UpTo<0, Positions...> : Numbers<Positions...> {};

template <class... Params, unsigned... Positions>
int call(int (*entry)(Params...), void** values, Numbers<Positions...>) {
  return entry(*static_cast<Params*>(values[Positions])...);
}
template <class... Params, unsigned... Positions>
int call(void (*entry)(Params...), void** values, Numbers<Positions...>) {
  entry(*static_cast<Params*>(values[Positions])...);
  return 0;
}
template <class Result, class... Params>
int call(Result (*entry)(Params...), void** values) {
  static_assert(Element<Result>::value == Element<void>::value || Element<Result>::value == Element<int>::value,
                "an entry must return void or int");
  return call(entry, values, UpTo<sizeof...(Params)>());
}

// Found by its mark in the built file, which may be for another machine and so cannot be loaded to ask it.
template <class Signature>
struct Note;
template <unsigned... Values>
struct Note<Numbers<Values...>> {
  char mark[24] = "oploader signature:";
  char compiler[104] = OPL_COMPILER;
  unsigned count = sizeof...(Values);
  unsigned values[sizeof...(Values) + 1] = {Values...};
};

}  // namespace opl
