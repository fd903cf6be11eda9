// Names some instances of candle-flash-attn's forward kernel, with the tile sizes that it chooses on an H100.
#include "flash_fwd_launch_template.h"

using Half64 = Flash_fwd_kernel_traits<64, 128, 128, 4, false, false, cutlass::half_t>;
using Bfloat128 = Flash_fwd_kernel_traits<128, 128, 64, 4, false, false, cutlass::bfloat16_t>;
