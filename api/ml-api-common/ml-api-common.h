/**
 * @file
 * @brief Error codes and tensor handles, for systems without Tizen's capi-ml-common.
 *
 * Where that package exists, its header and library are used and this one is not installed.
 *
 * Every function returns #ML_ERROR_NONE on success, #ML_ERROR_OUT_OF_MEMORY if an allocation
 * fails, and #ML_ERROR_INVALID_PARAMETER for a null pointer, a handle that is destroyed or of
 * another kind, or an index that is not below the count. Further causes are given with each.
 */
#ifndef NNTRAINER_ML_API_COMMON_H_
#define NNTRAINER_ML_API_COMMON_H_

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Each equals the TIZEN_ERROR_ constant of the same suffix. */
typedef enum {
  ML_ERROR_NONE = 0,                   /**< Success. */
  ML_ERROR_IO_ERROR = -5,              /**< Not returned by this library. */
  ML_ERROR_TRY_AGAIN = -11,            /**< Not returned by this library. */
  ML_ERROR_OUT_OF_MEMORY = -12,        /**< An allocation failed. */
  ML_ERROR_PERMISSION_DENIED = -13,    /**< A file may not be opened. */
  ML_ERROR_INVALID_PARAMETER = -22,    /**< A bad handle, key, value, shape, name or file. */
  ML_ERROR_STREAMS_PIPE = -86,         /**< Not returned by this library. */
  ML_ERROR_UNKNOWN = -1073741824,      /**< Any other failure, such as a diverging run. */
  ML_ERROR_TIMED_OUT = -1073741823,    /**< Not returned by this library. */
  ML_ERROR_NOT_SUPPORTED = -1073741822 /**< Not on this device, or not in this state. */
} ml_error_e;

/** The type of a tensor's elements. */
typedef enum _ml_tensor_type_e {
  ML_TENSOR_TYPE_INT32 = 0,
  ML_TENSOR_TYPE_UINT32,
  ML_TENSOR_TYPE_INT16,
  ML_TENSOR_TYPE_UINT16,
  ML_TENSOR_TYPE_INT8,
  ML_TENSOR_TYPE_UINT8,
  ML_TENSOR_TYPE_FLOAT64,
  ML_TENSOR_TYPE_FLOAT32,
  ML_TENSOR_TYPE_INT64,
  ML_TENSOR_TYPE_UINT64,
  ML_TENSOR_TYPE_FLOAT16,
  ML_TENSOR_TYPE_UNKNOWN
} ml_tensor_type_e;

/** The most axes that a tensor has. */
#define ML_TENSOR_RANK_LIMIT (16)
/** The most tensors that a handle holds. */
#define ML_TENSOR_SIZE_LIMIT (256)

/** Extents, followed by zeros for the unused axes. */
typedef unsigned int ml_tensor_dimension[ML_TENSOR_RANK_LIMIT];
/** The names, types and dimensions of a list of tensors. */
typedef void* ml_tensors_info_h;
/** The elements of a list of tensors. */
typedef void* ml_tensors_data_h;

/**
 * @brief Creates an empty description of tensors with up to four axes.
 * @param[out] info The handle, for ml_tensors_info_destroy().
 */
int ml_tensors_info_create(ml_tensors_info_h* info);

/**
 * @brief Creates an empty description of tensors with up to #ML_TENSOR_RANK_LIMIT axes.
 * @param[out] info The handle, for ml_tensors_info_destroy().
 */
int ml_tensors_info_create_extended(ml_tensors_info_h* info);

/**
 * @brief Destroys a description.
 * @param[in] info The handle.
 */
int ml_tensors_info_destroy(ml_tensors_info_h info);

/**
 * @brief Tells whether a description has tensors, each with a type and a dimension.
 * @param[in] info The handle.
 * @param[out] valid The answer.
 */
int ml_tensors_info_validate(ml_tensors_info_h info, bool* valid);

/**
 * @brief Copies one description into another.
 * @param[in] dest An existing handle, which is overwritten.
 * @param[in] src The handle to copy.
 * @retval ML_ERROR_INVALID_PARAMETER @p src is not valid.
 */
int ml_tensors_info_clone(ml_tensors_info_h dest, ml_tensors_info_h src);

/**
 * @brief Sets the number of tensors.
 * @param[in] info The handle.
 * @param[in] count From 1 to #ML_TENSOR_SIZE_LIMIT.
 * @retval ML_ERROR_INVALID_PARAMETER @p count is out of range.
 */
int ml_tensors_info_set_count(ml_tensors_info_h info, unsigned int count);

/**
 * @brief Gets the number of tensors.
 * @param[in] info The handle.
 * @param[out] count The number.
 */
int ml_tensors_info_get_count(ml_tensors_info_h info, unsigned int* count);

/**
 * @brief Names a tensor.
 * @param[in] info The handle.
 * @param[in] index Which tensor.
 * @param[in] name It is copied. Null removes the name.
 */
int ml_tensors_info_set_tensor_name(ml_tensors_info_h info, unsigned int index, const char* name);

/**
 * @brief Gets a tensor's name.
 * @param[in] info The handle.
 * @param[in] index Which tensor.
 * @param[out] name A copy to release with free(), or null if the tensor has no name.
 */
int ml_tensors_info_get_tensor_name(ml_tensors_info_h info, unsigned int index, char** name);

/**
 * @brief Sets a tensor's type.
 * @param[in] info The handle.
 * @param[in] index Which tensor.
 * @param[in] type Its type.
 * @retval ML_ERROR_INVALID_PARAMETER @p type is unknown.
 */
int ml_tensors_info_set_tensor_type(ml_tensors_info_h info, unsigned int index,
                                    ml_tensor_type_e type);

/**
 * @brief Gets a tensor's type.
 * @param[in] info The handle.
 * @param[in] index Which tensor.
 * @param[out] type Its type, or #ML_TENSOR_TYPE_UNKNOWN if none was set.
 */
int ml_tensors_info_get_tensor_type(ml_tensors_info_h info, unsigned int index,
                                    ml_tensor_type_e* type);

/**
 * @brief Sets a tensor's dimension.
 * @param[in] info The handle.
 * @param[in] index Which tensor.
 * @param[in] dimension Its extents. Only four are read unless @p info is extended.
 * @retval ML_ERROR_INVALID_PARAMETER The first extent is 0, or one follows a 0.
 */
int ml_tensors_info_set_tensor_dimension(ml_tensors_info_h info, unsigned int index,
                                         const ml_tensor_dimension dimension);

/**
 * @brief Gets a tensor's dimension.
 * @param[in] info The handle.
 * @param[in] index Which tensor.
 * @param[out] dimension All #ML_TENSOR_RANK_LIMIT entries are written, the unused ones as 0.
 */
int ml_tensors_info_get_tensor_dimension(ml_tensors_info_h info, unsigned int index,
                                         ml_tensor_dimension dimension);

/**
 * @brief Gets a tensor's size.
 * @param[in] info The handle.
 * @param[in] index Which tensor, or -1 for all together.
 * @param[out] data_size In bytes; 0 for a tensor with no type or no dimension.
 * @retval ML_ERROR_INVALID_PARAMETER The size does not fit a size_t.
 */
int ml_tensors_info_get_tensor_size(ml_tensors_info_h info, int index, size_t* data_size);

/**
 * @brief Allocates zeroed tensors.
 * @param[in] info Describes them. It is not kept.
 * @param[out] data The handle, for ml_tensors_data_destroy().
 * @retval ML_ERROR_INVALID_PARAMETER @p info is not valid.
 */
int ml_tensors_data_create(ml_tensors_info_h info, ml_tensors_data_h* data);

/**
 * @brief Destroys tensors.
 * @param[in] data The handle.
 */
int ml_tensors_data_destroy(ml_tensors_data_h data);

/**
 * @brief Lends a tensor's storage.
 * @param[in] data The handle.
 * @param[in] index Which tensor.
 * @param[out] raw_data Writable, and valid for as long as @p data.
 * @param[out] data_size In bytes.
 */
int ml_tensors_data_get_tensor_data(ml_tensors_data_h data, unsigned int index, void** raw_data,
                                    size_t* data_size);

/**
 * @brief Copies bytes to the start of a tensor.
 * @param[in] data The handle.
 * @param[in] index Which tensor.
 * @param[in] raw_data The bytes.
 * @param[in] data_size From 1 to the tensor's size.
 * @retval ML_ERROR_INVALID_PARAMETER @p data_size is out of range.
 */
int ml_tensors_data_set_tensor_data(ml_tensors_data_h data, unsigned int index,
                                    const void* raw_data, size_t data_size);

/**
 * @brief Copies tensors.
 * @param[in] in The handle to copy.
 * @param[out] out A new handle, for ml_tensors_data_destroy().
 */
int ml_tensors_data_clone(ml_tensors_data_h in, ml_tensors_data_h* out);

/**
 * @brief Describes tensors.
 * @param[in] data The handle.
 * @param[out] info A new handle, for ml_tensors_info_destroy().
 */
int ml_tensors_data_get_info(ml_tensors_data_h data, ml_tensors_info_h* info);

#ifdef __cplusplus
}
#endif

#endif
