#pragma once

namespace wild {
enum class Mode { Sum, Max };
}
