"""ATen's `k` constants."""

from atenshim.c10.device import DeviceType
from atenshim.c10.layout import Layout
from atenshim.c10.scalar_type import ScalarType

kByte = ScalarType.Byte
kChar = ScalarType.Char
kShort = ScalarType.Short
kInt = ScalarType.Int
kLong = ScalarType.Long
kHalf = ScalarType.Half
kFloat = ScalarType.Float
kDouble = ScalarType.Double
kComplexHalf = ScalarType.ComplexHalf
kComplexFloat = ScalarType.ComplexFloat
kComplexDouble = ScalarType.ComplexDouble
kBool = ScalarType.Bool
kQInt8 = ScalarType.QInt8
kQUInt8 = ScalarType.QUInt8
kQInt32 = ScalarType.QInt32
kBFloat16 = ScalarType.BFloat16
kQUInt4x2 = ScalarType.QUInt4x2
kQUInt2x4 = ScalarType.QUInt2x4
kBits1x8 = ScalarType.Bits1x8
kBits2x4 = ScalarType.Bits2x4
kBits4x2 = ScalarType.Bits4x2
kBits8 = ScalarType.Bits8
kBits16 = ScalarType.Bits16
kFloat8_e5m2 = ScalarType.Float8_e5m2
kFloat8_e4m3fn = ScalarType.Float8_e4m3fn
kFloat8_e5m2fnuz = ScalarType.Float8_e5m2fnuz
kFloat8_e4m3fnuz = ScalarType.Float8_e4m3fnuz
kUInt16 = ScalarType.UInt16
kUInt32 = ScalarType.UInt32
kUInt64 = ScalarType.UInt64
kUInt1 = ScalarType.UInt1
kUInt2 = ScalarType.UInt2
kUInt3 = ScalarType.UInt3
kUInt4 = ScalarType.UInt4
kUInt5 = ScalarType.UInt5
kUInt6 = ScalarType.UInt6
kUInt7 = ScalarType.UInt7
kInt1 = ScalarType.Int1
kInt2 = ScalarType.Int2
kInt3 = ScalarType.Int3
kInt4 = ScalarType.Int4
kInt5 = ScalarType.Int5
kInt6 = ScalarType.Int6
kInt7 = ScalarType.Int7
kFloat8_e8m0fnu = ScalarType.Float8_e8m0fnu
kFloat4_e2m1fn_x2 = ScalarType.Float4_e2m1fn_x2
kUndefined = ScalarType.Undefined

# The C++ front end's fixed-width spellings.
kUInt8, kInt8, kInt16, kInt32, kInt64 = kByte, kChar, kShort, kInt, kLong
kFloat16, kFloat32, kFloat64 = kHalf, kFloat, kDouble

kStrided = Layout.Strided
kSparse = Layout.Sparse
kSparseCsr = Layout.SparseCsr
kMkldnn = Layout.Mkldnn
kSparseCsc = Layout.SparseCsc
kSparseBsr = Layout.SparseBsr
kSparseBsc = Layout.SparseBsc
kJagged = Layout.Jagged

kCPU = DeviceType.CPU
kCUDA = DeviceType.CUDA
kMeta = DeviceType.Meta
