#include "ascend/aclnn.h"

#include "ascend/aclnn_objects.h"
#include "ascend/packages.h"
#include "common/native_call.h"

namespace opl::plugin::ascend {
namespace {

class AclnnOp final : public Kernel {
 public:
  AclnnOp(const AclDriver& driver, const OplCode& code, const Library& library)
      : driver_(driver),
        ordinal_(code.device),
        name_(code.metadata),
        planner_name_(name_ + "GetWorkspaceSize"),
        params_(code.params, code.params + code.param_count),
        object_calls_(Cann::find()),
        planner_(library.get(planner_name_.c_str())) {
    library.get(code.metadata, queue_);
  }

  // CANN loads the op's kernels at its first call, which may be during a capture.
  void launch(OplLaunch& launch) const override {
    const OnDevice on_device(driver_, ordinal_);
    const RelaxedCapture relaxed(driver_);
    Objects objects(object_calls_);
    NativeCall call;
    for (size_t first = 0, end = 0; first < params_.size(); first = end) {
      end = first + 1;
      while ((params_[end - 1].flags & (OPL_TYPE_LIST_ITEM | OPL_TYPE_LIST_END)) == OPL_TYPE_LIST_ITEM) ++end;
      add_param(call, objects, launch, first, end - first);
    }
    uint64_t bytes = 0;
    void* executor = nullptr;
    call.add_pointer(&bytes);
    call.add_pointer(&executor);
    driver_.check(call.call(planner_), planner_name_.c_str());
    void* workspace = bytes == 0 ? nullptr : launch.workspace(bytes);
    if (bytes != 0 && !workspace)
      fail(OPL_DEVICE_ERROR, name_, " needs ", bytes, " bytes of workspace, which the caller did not allocate");
    driver_.check(queue_(workspace, bytes, executor, launch.stream), name_.c_str());
  }

 private:
  // One of the op's own parameters, from `count` of the launch's.
  void add_param(NativeCall& call, Objects& objects, const OplLaunch& launch, size_t first, size_t count) const {
    const OplParamType type = params_[first];
    void* const value = launch.values[first];
    const bool is_pointer = (type.flags & OPL_TYPE_POINTER) != 0;
    if ((type.flags & OPL_TYPE_LIST_ITEM) != 0) {
      call.add_pointer(is_pointer ? objects.tensor_list({launch.tensors + first, count})
                                  : objects.array(type, {launch.values + first, count}));
    } else if ((type.flags & OPL_TYPE_BOXED) != 0) {
      call.add_pointer(objects.scalar(type, value));
    } else if (type.code == OPL_TYPE_DTYPE) {
      call.add_word(acl_dtype(*static_cast<OplDType*>(value)));
    } else if (launch.tensors[first]) {
      call.add_pointer(objects.tensor(*launch.tensors[first]));
    } else {
      call.add(type, value);
    }
  }

  const AclDriver& driver_;
  int ordinal_;
  std::string name_;
  std::string planner_name_;
  std::vector<OplParamType> params_;
  ObjectCalls object_calls_;
  void* planner_;
  int (*queue_)(void* workspace, uint64_t bytes, void* executor, void* stream) = nullptr;
};

}  // namespace

Kernel* load_aclnn_op(const AclDriver& driver, const OplCode& code) {
  return new AclnnOp(driver, code, find_aclnn_library(code));
}

std::string aclnn_meaning(int status) {
  switch (status) {
    case 161001:
      return "the op needs an argument that is null; compare `params` with its header";
    case 161002:
      return "the op does not take these dtypes, shapes or values; compare `params` with its header";
    case 561002:
      return "the op cannot tile these shapes";
    case 561003:
      return "the op has no kernel for this chip and dtype; install the package for this family, and set "
             "ASCEND_OPP_PATH and ASCEND_CUSTOM_OPP_PATH before the program starts";
    default:
      return "";
  }
}

}  // namespace opl::plugin::ascend
