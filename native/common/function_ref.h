// C++26's std::function_ref: a parameter that calls its caller's lambda. Unlike std::function, it
// never allocates, and is quick to compile.
#pragma once

namespace hipsort {

template <class Signature>
class FunctionRef;

template <class... Arguments>
class FunctionRef<void(Arguments...)> {
 public:
  // `body` must outlive this.
  template <class Body>
  FunctionRef(const Body& body)
      : body_(&body), call_([](const void* erased, Arguments... arguments) {
          (*static_cast<const Body*>(erased))(arguments...);
        }) {}

  void operator()(Arguments... arguments) const { call_(body_, arguments...); }

 private:
  const void* body_;
  void (*call_)(const void*, Arguments...);
};

}  // namespace hipsort
